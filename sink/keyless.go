package sink

import (
	"slices"

	"redotap/internal/change"
)

// Interchangeable reports whether before images hold every column of t, so that
// it does not matter which of several matching rows a change is applied to.
func Interchangeable(t *change.Table) bool {
	return !slices.ContainsFunc(t.Columns, func(c change.Column) bool { return !c.Logged() })
}

// compactKeyless merges a change into an earlier one only if it is surely the
// same row, or one just like it. The rest stay in order, for the target to match.
func (r *Run) compactKeyless() []*Net {
	// The logged columns stand in for a key.
	var logged change.Table
	for i := range r.Table.Columns {
		if r.Table.Columns[i].Logged() {
			logged.Key = append(logged.Key, i)
		}
	}
	alike := Interchangeable(r.Table)
	// tag tells twins apart; ok is false where nothing can.
	tag := func(image change.Row, id change.RowID) (_ change.RowID, ok bool) {
		if slices.ContainsFunc(logged.Key, func(i int) bool { return !image[i].Present() }) {
			return "", false
		}
		if alike {
			return "", true
		}
		return id, id != ""
	}
	onlyInserts := !slices.ContainsFunc(r.Changes, func(c *change.Change) bool { return c.Before != nil })

	rows := make([]*Net, 0, len(r.Changes))
	live := map[change.Key]map[change.RowID][]*Net{}
	for _, c := range r.Changes {
		var n *Net
		if c.Before != nil {
			key := logged.KeyOf(c.Before)
			id, ok := tag(c.Before, c.RowID)
			switch twins := live[key][id]; {
			case !ok && alike:
				clear(live) // a partial image could be any row's
			case !ok || len(twins) == 0:
				delete(live, key) // it could be any of these, so none may change before it
			default:
				n, live[key][id] = twins[len(twins)-1], twins[:len(twins)-1]
			}
		}
		if n == nil {
			n = &Net{Origin: c.Before, OriginID: c.RowID}
			rows = append(rows, n)
		}
		if n.merge(c); n.Row == nil || onlyInserts {
			continue
		}
		image := make(change.Row, len(n.Row))
		for _, i := range logged.Key {
			image[i] = n.Image(i)
		}
		if id, ok := tag(image, n.RowID); ok {
			key := logged.KeyOf(image)
			if live[key] == nil {
				live[key] = map[change.RowID][]*Net{}
			}
			live[key][id] = append(live[key][id], n)
		}
	}
	return slices.DeleteFunc(rows, func(n *Net) bool { return n.Origin == nil && n.Row == nil })
}
