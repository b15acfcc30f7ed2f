package main

import (
	"errors"
	"slices"

	"redotap/internal/oraclesim"
)

// clerk is a session that works on orders of its own, so that none waits for a lock.
type clerk struct {
	*oraclesim.Session
	orders [][]any
	// left is how many more changes its transaction takes.
	left int
}

// mixed interleaves eight sessions, whose transactions have 1 to longest changes.
func mixed(longest int) func(*source, random) error {
	return func(s *source, r random) (err error) {
		var clerks [8]clerk
		for i := range clerks {
			clerks[i].Session = s.session()
		}
		for id := range s.size {
			c := &clerks[r.IntN(len(clerks))]
			if c.left == 0 {
				c.left = 1 + r.IntN(longest)
			}
			image, err := c.change(r, id)
			if c.left--; c.left == 0 {
				err = errors.Join(err, c.Commit())
			}
			if err != nil {
				return err
			}
			s.record(image)
		}
		for _, c := range clerks {
			err = errors.Join(err, c.Commit())
		}
		return err
	}
}

// change inserts (45%), updates (45%) or deletes an order, and returns its image.
func (c *clerk) change(r random, newID int) (row []any, err error) {
	dice := r.IntN(100)
	if dice < 45 || len(c.orders) == 0 {
		row = r.order(newID)
		c.orders = append(c.orders, row)
		_, err = c.Exec(insertOrder, row...)
		return row, err
	}
	at, last := r.IntN(len(c.orders)), len(c.orders)-1
	if row = slices.Clone(c.orders[at]); dice < 90 {
		row[3], row[5], row[6] = r.amount(), r.time(), r.status()
		c.orders[at] = row
		_, err = c.Exec("UPDATE bench SET amount = :1, changed = :2, status = :3 WHERE id = :4", row[3], row[5], row[6], row[0])
		return row, err
	}
	c.orders[at], c.orders = c.orders[last], c.orders[:last]
	_, err = c.Exec("DELETE FROM bench WHERE id = :1", row[0])
	return row, err
}
