package chaos

import (
	"errors"
	"testing"
	"testing/synctest"

	"redotap/internal/oraclesim"
)

func TestImageSurvivesAnUpdateOfItsNameOnDameng(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 1, t.TempDir(), func(c *oraclesim.Config) { *c = oraclesim.Config{} })
		to, app := damengTarget(w), w.apps[0]
		d, _ := newDaemon(w, to)
		for _, step := range []func() bool{
			func() bool {
				return w.exec(app, "INSERT INTO docs (id, name, img) VALUES (1, 'a', :1)", w.bytes(1<<20))
			},
			func() bool { return w.exec(app, "UPDATE docs SET name = 'b'") },
		} {
			if !step() || !w.exec(app, "COMMIT") {
				t.Fatal("the source refused the change")
			}
			if err := errors.Join(d.catchUp(), to.atEnd()); err != nil {
				t.Fatal(err)
			}
		}
	})
}
