package broker

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tautcm/taut/bus/internal/record"
)

const (
	// homesWait is how long a request is held while there is no news. Its answer is the feed's heartbeat.
	homesWait = 3 * time.Second
	// maxHomesAnswer is the size at which the rest is left for the next answer.
	maxHomesAnswer = 1 << 20
)

// unreadable stands for a record that the broker cannot decode, and so cannot abridge.
var unreadable = []byte("unreadable")

// answerHomes serves a confined node's feed of the homes and the list of imports.
func (in *instance) answerHomes(ctx context.Context, request *nats.Msg, s sight) {
	if !s.isConfined() {
		respond(request, record.HomesAnswer{Unconfined: true})
		return
	}
	var asked record.HomesRequest
	err := json.Unmarshal(request.Data, &asked)
	var answer record.HomesAnswer
	if err == nil {
		answer, err = in.findHomes(ctx, asked, s)
	}
	if err != nil {
		answer = record.HomesAnswer{Error: "it cannot list the homes just now: " + err.Error()}
	}
	respond(request, answer)
}

func (in *instance) findHomes(ctx context.Context, asked record.HomesRequest, s sight) (record.HomesAnswer, error) {
	if asked.After != 0 {
		go in.directory.compareIfDue(in.ctx)
	} else if err := in.directory.catchUp(ctx, time.Now()); err != nil {
		return record.HomesAnswer{}, err
	}
	viewer := homesViewer{sight: s, gate: in.broker.gate, rights: fmt.Sprint(s.reads), held: map[record.Token]bool{}}
	for _, node := range asked.Held {
		viewer.held[node] = true
	}
	heartbeat := time.After(homesWait)
	for position := asked.After; ; {
		listings, present, changed := in.directory.after(position)
		answer, err := viewer.answer(listings, present)
		if err != nil || len(answer.Records) > 0 || !asked.Wait {
			return answer, err
		}
		position = present
		select {
		case <-changed:
		case <-heartbeat:
			return answer, nil
		case <-ctx.Done():
			return answer, context.Cause(ctx)
		}
	}
}

// A homesViewer decides what one request is shown of the directory.
type homesViewer struct {
	sight
	gate *gate
	// rights is the same for all who may read the same.
	rights string
	// held are the nodes that the request asks about by name.
	held map[record.Token]bool
}

func (v homesViewer) answer(listings []*listing, present uint64) (record.HomesAnswer, error) {
	answer, size := record.HomesAnswer{Position: present}, 0
	for _, l := range listings {
		isKnown := v.knows(l)
		if !isKnown && !v.mayAskAbout(l) {
			continue
		}
		if size >= maxHomesAnswer {
			answer.Position, answer.More = l.position-1, true
			break
		}
		payload, err := v.abridge(l)
		if err != nil {
			return answer, err
		}
		answer.Records = append(answer.Records, record.ShownRecord{
			Key: l.key, Payload: payload, OnRequest: !isKnown,
			Sequence: l.stored.Sequence, Stored: l.stored.Stored, Stamp: record.Stamp(l.stored.Stamp),
		})
		size += len(payload) + len(l.stored.Subject)
	}
	return answer, nil
}

// knows reports whether a node is, or has been, in an environment that the viewer may read.
func (v homesViewer) knows(l *listing) bool {
	switch {
	case l.key == record.ImportsKey, l.key.Node.Folded() == v.self, v.mayReadEnvironment(record.Any):
		return true
	case l.home.Environment != "" && v.mayReadEnvironment(record.Environment(l.home.Environment)):
		return true
	}
	return slices.ContainsFunc(l.environments, v.mayReadEnvironment) || slices.ContainsFunc(l.home.Former, v.mayReadEnvironment)
}

// mayAskAbout reports whether the viewer's word is taken that it holds records of a node. After a wipe that
// may be all there is to go by. It is not taken for any name, or a node could find the others by guessing.
func (v homesViewer) mayAskAbout(l *listing) bool {
	return v.held[l.key.Node] && (l.home.Forced || v.gate.mayPublishInSight(l.key.Node, v.sight))
}

func (v homesViewer) abridge(l *listing) ([]byte, error) {
	if !l.isReadable {
		return unreadable, nil
	}
	if l.key == record.ImportsKey {
		return record.Encode(v.abridgeImports(l.imports))
	}
	if payload, isCached := l.abridged.Load(v.rights); isCached {
		return payload.([]byte), nil
	}
	payload, err := record.Encode(v.abridgeHome(l.home))
	if err == nil {
		l.abridged.Store(v.rights, payload)
	}
	return payload, err
}
