//go:build servers

package mysql

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"

	"redotap/internal/change"
	"redotap/internal/fault"
	"redotap/sink"
	"redotap/test/servers"
)

func spilled(data string) change.Value {
	return change.Value{State: change.Known, File: io.NewSectionReader(strings.NewReader(data), 0, int64(len(data)))}
}

func sum(data string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(data))) }

func noise(size int) string {
	data := make([]byte, size)
	rand.Read(data)
	return string(data)
}

func TestUntouchedImageSurvivesUpdatesAndKeyChanges(t *testing.T) {
	onBoth(t, func(r *rig) {
		T, image := images(), noise(5<<20)
		const query = "SELECT ID, NAME, SHA2(IMG, 256) FROM T"
		first := insert(T, "A", "1", "a", "?")
		first.After[2] = spilled(image)
		r.apply(first)
		r.apply(update(T, "A", row("1", "a", "?"), row("1", "b", "?")))
		r.apply(update(T, "A", row("1", "b", "?"), row("2", "?", "?")))
		r.expect(query, "2|b|"+sum(image))
		for value, want := range map[string]string{image[1:]: sum(image[1:]), image[:70_000]: sum(image[:70_000]), "": sum(""), "NULL": "NULL"} {
			r.apply(update(T, "A", row("2", "b", "?"), row("2", "b", value)))
			r.expect(query, "2|b|"+want)
		}
	})
}

func TestLOBsThatTogetherPassThePacketLimitArrive(t *testing.T) {
	onBoth(t, func(r *rig) {
		limit, _ := strconv.Atoi(r.query("SELECT @@max_allowed_packet")[0])
		T := table(1, integer("ID"), blob("B"), change.Column{Name: "C", Type: change.Clob})
		b, c := noise(limit-64), strings.Repeat("文'😀\\", limit/20)
		r.apply(insert(T, "", "1", b, c), insert(T, "", "2", "x", "y"))
		r.expect("SELECT SHA2(B, 256), SHA2(C, 256) FROM T", sum(b)+"|"+sum(c), sum("x")+"|"+sum("y"))
	})
}

type unreadable struct{}

func (unreadable) ReadAt([]byte, int64) (int, error) { return 0, errors.New("the value was loaded") }

func TestLOBAboveThePacketLimitStopsUnread(t *testing.T) {
	onBoth(t, func(r *rig) {
		huge := insert(images(), "", "1", "a", "?")
		huge.After[2] = change.Value{State: change.Known, File: io.NewSectionReader(unreadable{}, 0, 1<<30)}
		r.fails(r.try(huge), fault.Stop, "APP.T", "IMG", "max_allowed_packet", "redotap skip 101:1.2.3:1")
	})
}

func TestRowsAndCheckpointCommitTogetherOrNotAtAll(t *testing.T) {
	onBoth(t, func(r *rig) {
		T := images()
		r.apply(insert(T, "", "1", "a", "x"))
		r.exec("ALTER TABLE _redotap_checkpoint ADD CONSTRAINT refuse CHECK (scn <> 102)", "ALTER TABLE T ADD CONSTRAINT small CHECK (ID < 9)")
		r.fails(r.try(insert(T, "", "2", "a", "x")), fault.Stop, "refuse")
		r.fails(r.try(insert(T, "", "3", "a", "x"), insert(T, "", "9", "secret", "x")), fault.Stop, "small", "redotap skip 103:1.2.3:2")
		r.restart()
		r.expect("SELECT ID FROM T", "1")
		if got := string(r.state["position"]); got != "101" || len(r.state) != 1 {
			r.Fatalf("state is %q", r.state)
		}
	})
}

func TestCheckpointOfALaterFormatIsRefused(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.exec("UPDATE _redotap_checkpoint SET format = 2")
		r.open()
		r.fails(r.lead(), fault.Stop, "format 2")
	})
}

func TestShiftCutInMidStatementSurvivesARestart(t *testing.T) {
	onBoth(t, func(r *rig) {
		T := images()
		r.apply(insert(T, "A", "1", "n", "a"), insert(T, "B", "2", "n", "b"))
		whole := r.batch(update(T, "A", row("1", "n", "?"), row("2", "n", "?")), update(T, "B", row("2", "n", "?"), row("3", "n", "?")))
		r.must(r.Apply(r.Context(), &sink.Batch{Changes: whole.Changes[:1], SCN: 101, Split: whole.Changes[0].Commit}))
		const progress = "SELECT scn, split_xid, split_scn FROM _redotap_checkpoint WHERE record = ''"
		r.expect(progress, "101|1.2.3|102")
		r.restart()
		r.must(r.Apply(r.Context(), &sink.Batch{Changes: whole.Changes[1:], SCN: 102}))
		r.expect("SELECT ID, IMG FROM T", "2|a", "3|b")
		r.expect(progress, "102|NULL|NULL")
	})
}

func TestShiftOfManyRows(t *testing.T) {
	onBoth(t, func(r *rig) {
		T := images()
		var inserts, shifts []change.Change
		for i := range 20_000 {
			id, next := strconv.Itoa(i), strconv.Itoa(i+1)
			inserts = append(inserts, insert(T, "", id, "n", id))
			shifts = append(shifts, update(T, "", row(id, "?", "?"), row(next, "?", "?")))
		}
		r.apply(inserts...)
		r.apply(shifts...)
		r.expect("SELECT COUNT(*) FROM T WHERE IMG = CAST(ID - 1 AS BINARY)", "20000")
	})
}

func TestReversalInStepsParksHalfTheTable(t *testing.T) {
	onBoth(t, func(r *rig) {
		const rows, step = 12_000, 2000
		T := images()
		var inserts, moves []change.Change
		for i := range rows {
			id := strconv.Itoa(i)
			inserts = append(inserts, insert(T, "", id, "n", id))
			moves = append(moves, update(T, change.RowID(id), row(id, "n", "?"), row(strconv.Itoa(rows-1-i), "n", "?")))
		}
		r.apply(inserts...)
		for part := range slices.Chunk(r.batch(moves...).Changes, step) {
			r.must(r.Apply(r.Context(), &sink.Batch{Changes: part, Split: part[0].Commit}))
		}
		r.restart()
		r.apply()
		r.expect(fmt.Sprintf("SELECT COUNT(*) FROM T WHERE IMG = CAST(%d - ID AS BINARY)", rows-1), strconv.Itoa(rows))
	})
}

func TestInsertNeverRewritesTheRowThatHasItsUniqueValue(t *testing.T) {
	onBoth(t, func(r *rig) {
		T := images()
		r.exec("CREATE TABLE T (ID INT PRIMARY KEY, NAME VARCHAR(20), IMG BLOB, UNIQUE KEY by_name (NAME))")
		r.apply(insert(T, "A", "1", "secret", "a"))
		r.fails(r.try(insert(T, "B", "3", "secret", "b")), fault.Stop, "by_name", "redotap skip 102:1.2.3:1")
		r.apply(insert(T, "B", "3", "x", "b"), update(T, "A", row("1", "secret", "?"), row("1", "y", "?")),
			update(T, "B", row("3", "x", "?"), row("3", "secret", "?")))
		r.expect("SELECT * FROM T", "1|y|a", "3|secret|b")
	})
}

func TestInsertsAndMovesReplaceAndDeletesMayFindNothing(t *testing.T) {
	onBoth(t, func(r *rig) {
		T := images()
		r.must(r.prepare(T))
		if has, err := r.HasRows(r.Context(), T); has || err != nil {
			r.Fatal(has, err)
		}
		r.exec("INSERT INTO T VALUES (1, 'old', 'a'), (2, 'old', 'b'), (3, 'old', 'c'), (4, 'old', 'd')")
		put := change.Change{Op: change.Put, Table: T, After: row("2", "put", "y")}
		r.apply(insert(T, "", "1", "new", "x"), put, remove(T, "", "7", "?", "?"), remove(T, "", "7.5", "?", "?"),
			update(T, "", row("3", "?", "?"), row("4", "?", "?")))
		r.expect("SELECT * FROM T", "1|new|x", "2|put|y", "4|old|c")
		if has, err := r.HasRows(r.Context(), T); !has || err != nil {
			r.Fatal(has, err)
		}
	})
}

func TestUpdateOfAMissingRowIsMendedOrStops(t *testing.T) {
	for _, keys := range []int{1, 0} {
		t.Run(fmt.Sprint(keys, " key columns"), func(t *testing.T) {
			onBoth(t, func(r *rig) {
				T := table(keys, images().Columns...)
				r.apply(insert(T, "A", "1", "a", "kept"))
				changes := []change.Change{
					update(T, "A", row("1", "a", "?"), row("1", "b", "?")), update(T, "B", row("2", "a", "?"), row("2", "b", "?")),
				}
				r.fails(r.try(changes...), fault.Stop, "102:1.2.3:2", "redotap snapshot APP.T")
				reads := 0
				r.source = sourceFunc(func(*change.Change) (change.Row, error) { reads++; return row("2", "b", "read"), nil })
				r.restart()
				r.apply(changes...)
				if r.expect("SELECT * FROM T", "1|b|kept", "2|b|read"); reads != 1 {
					r.Fatalf("the source was read %d times", reads)
				}
			})
		})
	}
}

func TestKeylessTwinsAreToldApartByRowIDOrNotAtAll(t *testing.T) {
	onBoth(t, func(r *rig) {
		T := table(0, text("NAME", 4000), blob("IMG"))
		r.apply(insert(T, "A", "n", "a"), insert(T, "B", "n", "b"), insert(T, "C", "n", "c"), insert(T, "D", "alone", "d"))
		r.apply(remove(T, "B", "n", "?"), update(T, "moved", row("alone", "?"), row("found", "?")))
		r.expect("SELECT * FROM T", "n|a", "n|c", "found|d")
		r.fails(r.try(remove(T, "moved", "n", "?")), fault.Stop, "several different rows", "redotap snapshot APP.T")
	})
}

func TestKeylessTableOfOnlyLOBs(t *testing.T) {
	onBoth(t, func(r *rig) {
		T := table(0, blob("IMG"))
		r.apply(insert(T, "A", "a"), insert(T, "B", "b"), insert(T, "", "c"))
		r.apply(remove(T, "A", "?"), update(T, "C", row("?"), row("b")), remove(T, "", "?"))
		r.expect("SELECT * FROM T", "b")
	})
}

func TestKeylessChangesDoNotScanTheTable(t *testing.T) {
	onBoth(t, func(r *rig) {
		T := table(0, images().Columns...)
		var inserts, deletes []change.Change
		for i := range 4000 {
			// Half of the rows are twins, and the others have moved.
			id, name := change.RowID(strconv.Itoa(i)), strconv.Itoa(i*(i%2))
			if inserts = append(inserts, insert(T, id, "1", name, "x")); i >= 3800 {
				deletes = append(deletes, remove(T, id+change.RowID(name[1:]), "1", name, "?"))
			}
		}
		r.apply(inserts...)
		r.restart()
		r.apply(deletes...)
		r.expect("SELECT COUNT(*) FROM T", "3800")
		if r.db.Server.Name != "mysql" {
			return // MariaDB has its performance schema off
		}
		fetched := r.query("SELECT count_fetch FROM performance_schema.table_io_waits_summary_by_table WHERE object_schema = DATABASE() AND object_name = 'T'")
		if n, _ := strconv.Atoi(fetched[0]); n > 10_000 {
			r.Fatalf("200 deletes fetched %d rows", n)
		}
	})
}

func TestKeylessRowsMatchExactlyUnderALooseCollation(t *testing.T) {
	onBoth(t, func(r *rig) {
		T := table(0, text("NAME", 5))
		r.exec("CREATE TABLE T (NAME VARCHAR(5) COLLATE utf8mb4_general_ci)")
		r.apply(insert(T, "", "A"), insert(T, "", "a "), insert(T, "", "a"))
		r.apply(remove(T, "", "a"))
		r.expect("SELECT * FROM T", "A", "a ")
	})
}

func TestNeighbouringLongKeysStayApart(t *testing.T) {
	onBoth(t, func(r *rig) {
		T := table(1, change.Column{Name: "ID", Type: change.Number}, text("NAME", 5), blob("IMG"))
		var inserts, changes []change.Change
		for i := range 900 {
			id := strings.Repeat("9", 35) + strconv.Itoa(100+i)
			inserts = append(inserts, insert(T, "", id, "a", "x"))
			if i < 600 {
				changes = append(changes, remove(T, "", id, "a", "?"))
			} else if i < 700 {
				changes = append(changes, update(T, "", row(id, "a", "?"), row(id, "b", "?")))
			}
		}
		r.apply(inserts...)
		r.apply(changes...)
		r.expect("SELECT NAME, COUNT(*) FROM T GROUP BY NAME", "a|200", "b|100")
	})
}

func TestOpenCreatesTheDatabaseAndTargetsMayBeInAnother(t *testing.T) {
	servers.Each(t, func(t *testing.T, db *servers.Database) {
		r, other := newRig(t, db), db.Server.NewDatabase(t)
		r.exec("DROP DATABASE "+other.Name, "DROP DATABASE "+db.Name)
		r.restart()
		T := table(1, integer("I`?$D"))
		T.Target = change.Name{Owner: other.Name, Table: "a`b'c"}
		r.apply(insert(T, "", "1"))
		r.expect("SELECT * FROM "+other.Name+".`a``b'c`", "1")
	})
}
