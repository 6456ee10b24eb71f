package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tautcm/taut/bus"
	"github.com/tautcm/taut/engine/api"
)

func newBusStatusCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show how the brokers stand",
		Long: `Show each member of the bus: whether it is ready, its records, its disk, its
connections and when its certificate expires. One broker that answers is enough,
ready or not, and any identity that its policy lists will do.

The exit status is that of a monitoring plugin:
  0  ready
  1  degraded: a member is not ready or is full, or a certificate expires in 14 days
  2  failed: no member is ready, or there is no room for exports
  3  no broker answered`,
		Example: `  taut bus status --bus tls://bus1.example.com,tls://bus2.example.com
  taut bus status --json | jq -r '.members[] | select(.ready | not) | .name'`,
		Args: cobra.NoArgs,
	}
	flags, show := addAdminFlags(cmd), addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx, cancel := context.WithTimeout(cmd.Context(), statusPatience)
		defer cancel()
		status, err := flags.askBrokers(ctx, a)
		if err == nil {
			err = show(status, describeBrokers(status))
		}
		switch {
		case err != nil:
			a.log.Error(err.Error())
			return checkUnknown
		case status.State == bus.BrokersFailed:
			return checkCritical
		case status.State == bus.BrokersDegraded:
			return checkWarning
		}
		return nil
	}
	return cmd
}

// askBrokers finds the bus as connect does, but needs no broker to be ready.
func (f *adminFlags) askBrokers(ctx context.Context, a *app) (bus.BrokerStatus, error) {
	daemon := api.NewClient(a.vardir)
	asking, cancel := context.WithTimeout(ctx, daemonPatience)
	defer cancel()
	daemons, err := daemon.BusAccess(asking)
	switch {
	case slices.Contains(f.urls, "none"):
		return bus.BrokerStatus{}, errors.New("this command needs a broker: give --bus URL")
	case len(f.urls) > 0:
	case f.cmd.Flags().Changed("bus"):
		return bus.BrokerStatus{}, errors.New("--bus is empty; give it a URL, or leave it out to use the running daemon's bus")
	case len(daemons.URLs) == 0:
		return bus.BrokerStatus{}, explainNoBus(a.vardir, err)
	case daemons.OwnBroker:
		return bus.AskBrokerThrough(ctx, func() (net.Conn, error) { return daemon.DialBroker(asking) })
	}
	access, err := f.access(a, daemons)
	if err != nil {
		return bus.BrokerStatus{}, err
	}
	return bus.AskBrokers(ctx, access)
}

func describeBrokers(status bus.BrokerStatus) string {
	rows := [][]string{{"MEMBER", "STATE", "RECORDS", "SIZE", "FREE", "CONNECTIONS", "CERTIFICATE EXPIRES"}}
	ready := 0
	for _, member := range status.Members {
		rows = append(rows, describeMember(member))
		if member.Ready {
			ready++
		}
	}
	var p page
	p.line(0, string(status.State), fmt.Sprintf("%d of %d ready", ready, status.Size))
	for _, problem := range status.Problems {
		p.line(0, "problem", problem)
	}
	var table strings.Builder
	_ = printTable(&table, rows) // a builder does not fail
	return p.String() + table.String()
}

func describeMember(member bus.BrokerMember) []string {
	state := "not ready"
	switch {
	case !member.Reachable:
		return []string{member.Name, "silent", "-", "-", "-", "-", "-"}
	case member.Ready && member.Leader:
		state = "ready, leader"
	case member.Ready:
		state = "ready"
	}
	expires := "-"
	if !member.CertificateExpires.IsZero() {
		expires = member.CertificateExpires.Format(time.DateOnly)
	}
	megabytes := func(size float64) string { return fmt.Sprintf("%.1f MB", size/(1<<20)) }
	return []string{
		member.Name, state, strconv.FormatUint(member.Records, 10), megabytes(float64(member.Bytes)), megabytes(float64(member.FreeBytes)),
		strconv.Itoa(member.Connections), expires,
	}
}
