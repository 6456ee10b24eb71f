package daemon

import (
	"context"

	"go.uber.org/zap"

	"github.com/tautcm/taut/engine/daemon/internal/certname"
	"github.com/tautcm/taut/lang"
)

// nameNode gives the code, the bus and the broker one certname for the life of the process. It writes no name down.
func nameNode(ctx context.Context, config *Config) (*certname.Name, error) {
	switch code := config.Input.Code; {
	case code.FactsFile != "":
		return certname.Given(config.Vardir, ""), nil
	case code.Certname != "":
		return certname.Given(config.Vardir, code.Certname), nil
	}
	vardir := config.Vardir
	name, err := certname.WorkOut(ctx, vardir, certname.Host{
		Identity: certname.MachineIdentity(vardir),
		Certname: func(ctx context.Context) string {
			name, _ := lang.HostCertname(ctx, vardir)
			return name
		},
	})
	if err != nil {
		return nil, err
	}
	if _, doubt := lang.HostCertname(ctx, vardir); doubt != nil {
		config.Log.Warn("the resolver cannot say whether this host has a longer name than "+name.String(), zap.Error(doubt))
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
