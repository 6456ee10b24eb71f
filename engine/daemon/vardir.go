package daemon

import (
	"go.uber.org/zap"

	"github.com/tautcm/taut/engine"
	"github.com/tautcm/taut/internal/safefile"
)

// openVardir locks the vardir, clears up after a process that was killed, and opens the journal. A run
// that will change nothing neither locks nor writes.
func openVardir(config Config, changesThings bool) (journal *engine.Journal, closeAll func() error, err error) {
	unlock := func() {}
	if changesThings {
		if unlock, err = engine.LockVardir(config.Vardir); err != nil {
			return nil, nil, err
		}
		if err := safefile.Recover(config.Vardir); err != nil {
			config.Log.Warn("could not clear up temporary files", zap.Error(err))
		}
	}
	journal, err = engine.OpenJournal(config.Vardir, !changesThings)
	if err != nil {
		unlock()
		return nil, nil, err
	}
	if damage := journal.Damage(); damage != nil {
		config.Log.Error(damage.Error())
	}
	return journal, func() error {
		defer unlock()
		return journal.Close()
	}, nil
}
