package daemon

import (
	"context"

	"go.uber.org/zap"

	"github.com/tautcm/taut/engine/daemon/internal/certname"
	"github.com/tautcm/taut/lang"
)

// Certname is the name that a node with this vardir goes by if it is given none.
func Certname(ctx context.Context, vardir string) (string, error) {
	return certname.InUse(ctx, vardir, certname.ThisHost(vardir))
}

// nameNode gives the code, the bus and the broker one certname for the life of the process. It writes no name down.
func nameNode(ctx context.Context, config *Config) (*certname.Name, error) {
	switch code := config.Input.Code; {
	case code.FactsFile != "":
		return certname.Given(config.Vardir, ""), nil
	case code.Certname != "":
		return certname.Given(config.Vardir, code.Certname), nil
	}
	name, err := certname.WorkOut(ctx, config.Vardir, certname.ThisHost(config.Vardir))
	if err != nil {
		return nil, err
	}
	switch current, doubt := lang.HostCertname(ctx, config.Vardir); {
	case doubt != nil:
		config.Log.Warn("the resolver cannot say whether this host has a longer name than "+name.String(), zap.Error(doubt))
	case current != name.String() && name.Fault() == nil:
		config.Log.Warn("this node keeps the certname " + name.String() + " from an earlier release; Puppet would name it " + current)
	}
	config.Input.Code.Certname = name.String()
	if config.Cluster.Bus != nil {
		config.Cluster.Bus = new(*config.Cluster.Bus)
		config.Cluster.Bus.Certname = name.String()
	}
	if config.Cluster.Broker != nil {
		config.Cluster.Broker = new(*config.Cluster.Broker)
		config.Cluster.Broker.Certname = name.String()
	}
	return name, nil
}

// keepName needs the vardir to be locked. A full disk must not keep a node from being enforced.
func keepName(ctx context.Context, name *certname.Name, log *zap.Logger) {
	name.Check(ctx) // now that there is a vardir, the resolver's answer is kept there too
	if err := name.Keep(); err != nil {
		log.Warn(err.Error())
	}
}
