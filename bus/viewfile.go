package bus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tautcm/taut/bus/internal/ledger"
	"github.com/tautcm/taut/bus/internal/record"
	"github.com/tautcm/taut/internal/safefile"
	"github.com/tautcm/taut/internal/statefile"
	"github.com/tautcm/taut/internal/wakeup"
)

const saveDelay = time.Second

// recentFile holds a view that is newer than the durable one. It is written before each catalog is
// applied, and waits for no disk, so it survives a kill but perhaps not a power cut. It is empty while the
// durable one is the latest.
func (c *Client) recentFile() string { return c.options.ViewFile + ".recent" }

// readView changes nothing on disk.
func readView(file string) (*ledger.Ledger, error) {
	data, err := safefile.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var saved ledger.Saved
	if _, err := statefile.Decode(file, data, ledger.SavedVersion, &saved); err != nil {
		return nil, err
	}
	return ledger.Load(saved)
}

// writeView needs c.saving.
func (c *Client) writeView(saved ledger.Saved, durable bool) error {
	wasEmpty := c.recentIsEmpty
	c.recentIsEmpty = false
	if durable {
		if err := statefile.Write(c.options.ViewFile, saved, nil); err != nil {
			return err
		}
		if err := os.RemoveAll(c.recentFile()); err != nil {
			return err
		}
		// Making a file costs more than all the rest of a quick save, so that is done while nothing waits.
		c.recentIsEmpty = os.WriteFile(c.recentFile(), nil, 0o600) == nil
		return nil
	}
	data, err := json.Marshal(saved)
	if err != nil {
		return err
	}
	if wasEmpty {
		return fillEmpty(c.recentFile(), data) // if this is cut short, the durable view is still the last one saved
	}
	draft := c.recentFile() + ".new"
	if err := os.WriteFile(draft, data, 0o600); err != nil {
		return err
	}
	// ext4 starts writing a file out when it is renamed over another, which a change waiting on this
	// save should not pay for. An exchange has no such cost, but needs a file to exchange with.
	if unix.Renameat2(unix.AT_FDCWD, draft, unix.AT_FDCWD, c.recentFile(), unix.RENAME_EXCHANGE) == nil {
		return os.Remove(draft)
	}
	return os.Rename(draft, c.recentFile())
}

// fillEmpty does not truncate, after which ext4 would start writing the file out as it is closed.
func fillEmpty(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

// refuseView sets a damaged file aside, so that the next save does not lose it. If it has to stay, as that
// of a newer taut does, nothing is saved.
func (c *Client) refuseView(err error) {
	if damaged, is := errors.AsType[*statefile.DamagedError](err); is {
		err = damaged.Cause
	}
	if !isNewer(err) {
		err = statefile.SetAside(c.options.ViewFile, err)
	}
	fault := fmt.Errorf("the saved view of the bus cannot be used: %w", err)
	c.options.Log.Error(fault.Error())
	if damaged, is := errors.AsType[*statefile.DamagedError](err); is && damaged.Copy != "" {
		c.loadFault = fault
	} else {
		c.saveFault, c.options.ViewFile = fault, ""
	}
}

func isNewer(err error) bool {
	_, is := errors.AsType[*statefile.NewerError](err)
	return is
}

func (c *Client) loadView() {
	// The recent file may be empty, or spoiled by a power cut, which is no fault.
	saved, err := readView(c.recentFile())
	if c.unsynced = err == nil; err != nil && !isNewer(err) {
		saved, err = readView(c.options.ViewFile)
	}
	if safefile.IsMissing(err) {
		return
	}
	if err != nil {
		c.refuseView(err)
		return
	}
	c.ledger = saved
	if c.options.ExpireAfter == 0 {
		saved.ReviveAll()
	}
	// The options may have changed since it was saved.
	var scopes []ledger.Scope
	for scope := range saved.Scopes() {
		environments := []record.Token{scope.Environment}
		if scope.Environment == record.Any {
			environments = nil
		}
		scopes = append(scopes, c.withHeartbeats(c.scopes(scope.Type, environments))...)
	}
	for _, scope := range scopes {
		saved.Want(scope)
	}
	saved.Keep(scopes)
}

func (c *Client) keepSaved(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-c.unsaved:
		}
		// The compile that this change may bring has to wait for a quick save, so that is made beside it.
		c.saveView(false)
		if !sleep(ctx, saveDelay) {
			return
		}
		select {
		case <-c.unsaved: // the save below covers it
		default:
		}
		c.saveView(true)
	}
}

// saveView writes the view if it has changed. keepSaved follows each quick save with a durable one.
func (c *Client) saveView(durable bool) {
	c.saving.Lock()
	defer c.saving.Unlock()
	c.mu.Lock()
	generation := c.generation
	if c.options.ViewFile == "" || generation == c.savedGeneration && (!durable || !c.unsynced && !c.orderUnsaved) {
		c.mu.Unlock()
		return
	}
	saved := c.ledger.Save()
	c.unsynced, c.orderUnsaved = true, false
	c.mu.Unlock()

	err := c.writeView(saved, durable)

	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case err == nil && c.saveFault != nil: // what was held back for want of a saved view can go ahead
		c.viewChanged()
	case err != nil && c.saveFault == nil:
		c.announce()
	}
	if c.saveFault = nil; err == nil {
		c.savedGeneration, c.unsynced = generation, !durable
	} else {
		c.saveFault = fmt.Errorf("cannot save the view of the bus: %w", err)
	}
	if err != nil || !durable {
		wakeup.Send(c.unsaved)
	}
}
