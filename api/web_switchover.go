package api

import (
	"context"
	"net/http"
	"time"

	"github.com/picket-ha/picket/internal/model"
	"github.com/picket-ha/picket/internal/operator/snapshot"
)

type switchoverRequest struct {
	To             string `json:"to,omitempty"`
	AcceptDataLoss bool   `json:"accept_data_loss,omitempty"`
}

// switchOver returns the group as it is afterwards.
func (w *web) switchOver(r *http.Request, body switchoverRequest) (none snapshot.Group, _ error) {
	request := model.Switchover{Group: r.PathValue("group"), AcceptDataLoss: body.AcceptDataLoss}
	before, err := w.namedGroup(r)
	if err == nil && body.To != "" {
		request.To, err = parseNode(body.To)
	}
	if err != nil {
		return none, err
	}
	ctx, cancel := context.WithTimeout(r.Context(), maxSwitchoverWait)
	defer cancel()
	if err := w.supervisor.Switchover(ctx, request); err != nil && ctx.Err() == nil {
		return none, err
	}
	for ctx.Err() == nil {
		switch after, err := w.namedGroup(r); {
		case err != nil:
			return none, err
		case after.Switching:
		case after.ConfigEpoch <= before.ConfigEpoch:
			return none, failure{http.StatusConflict, "the primary has not moved: " + after.Problem}
		default:
			return snapshot.OfGroup(after, w.supervisor.Now()), nil
		}
		select {
		case <-time.After(snapshotPoll):
		case <-ctx.Done():
		}
	}
	return none, failure{http.StatusGatewayTimeout, "the switchover has not ended yet, and may still succeed"}
}
