package eventtest

import (
	"strconv"
	"time"

	"redotap/internal/change"
)

// Orders returns inserts into APP.ORDERS, a table of six short columns, with the
// keys from first on. Each ten share a transaction.
func Orders(first, count int) []change.Change {
	table := &change.Table{Name: change.Name{Owner: "APP", Table: "ORDERS"}, Key: []int{0}, Columns: []change.Column{
		{Name: "ID", Type: change.Number, Precision: 10, NotNull: true},
		{Name: "CUSTOMER", Type: change.Varchar},
		{Name: "PRICE", Type: change.Number, Precision: 10, Scale: 2},
		{Name: "QUANTITY", Type: change.Number},
		{Name: "PLACED", Type: change.Timestamp, Scale: 6},
		{Name: "NOTE", Type: change.Varchar},
	}}
	changes := make([]change.Change, count)
	var commit *change.Commit
	for i := range changes {
		n := first + i
		if i%10 == 0 {
			commit = &change.Commit{XID: change.XID{USN: 10, Slot: 19, Seq: uint32(n)}, SCN: change.SCN(2_000_000 + n), Time: time.Unix(1_741_064_767, 0)}
		}
		scattered := strconv.Itoa(n * 7919 % 100_003)
		changes[i] = change.Change{
			Op: change.Insert, Table: table, Commit: commit, Index: int64(i%10 + 1), RowID: change.RowID("AAASgjAAMAAAA" + scattered),
			After: change.Row{
				change.Of(strconv.Itoa(n)), change.Of("customer " + scattered), change.Of(scattered + ".45"), change.Of("3"),
				change.Of("2024-01-02T03:04:05.123456"), change.Of("leave the parcel at door " + scattered + " if nobody answers"),
			},
		}
	}
	return changes
}
