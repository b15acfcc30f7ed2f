package query

import (
	"cmp"
	"slices"

	"redotap/internal/oraclesim/ora"
	"redotap/internal/oraclesim/syntax"
	"redotap/internal/oraclesim/value"
)

// join is the FROM, CONNECT BY and WHERE of a SELECT, run as nested loops.
type join struct {
	*scope
	loops     []*loop
	connectBy []expr
	last      []expr // the conditions left when a row is complete
	stop      []expr // upper limits on ROWNUM, which stay false once they are
}

// loop reads one source for each row of those before it.
type loop struct {
	*source
	outer   bool
	on      []expr
	filters []expr
	path    path
}

func conjuncts(e syntax.Expr) []syntax.Expr {
	if e == nil {
		return nil
	}
	c, ok := e.(*syntax.Call)
	if !ok || c.Name != "AND" {
		return []syntax.Expr{e}
	}
	var all []syntax.Expr
	for _, arg := range c.Args {
		all = append(all, conjuncts(arg)...)
	}
	return all
}

func (s *scope) relation(from syntax.Source) *Relation {
	if from.Query == nil {
		var asOf value.Value
		if from.AsOf != nil {
			// A NULL SCN is as invalid as SCN 0.
			asOf = cmp.Or(s.Convert(s.Eval(from.AsOf), value.Number), value.Int(0))
		}
		return s.Host.Relation(from.Table, asOf)
	}
	plan := s.query(from.Query, s.outer)
	return &Relation{Columns: plan.Columns, Open: func(Access) Rows { return &streamRows{next: plan.Open()} }}
}

func (s *scope) join(b *syntax.Select) *join {
	j := &join{scope: s}
	for _, from := range b.From {
		src := &source{Relation: s.relation(from), alias: cmp.Or(from.Alias, from.Table.Name)}
		s.sources = append(s.sources, src)
		j.loops = append(j.loops, &loop{source: src, outer: from.Outer, on: s.conditions(conjuncts(from.On))})
	}
	j.connectBy = s.conditions(conjuncts(b.ConnectBy))
	where := conjuncts(b.Where)
	for i, c := range s.conditions(where) {
		switch {
		case s.limitsRownum(where[i]):
			j.stop = append(j.stop, c)
		case c.stage == stageLast:
			j.last = append(j.last, c)
		default:
			l := j.loops[max(0, c.stage-stageSource)]
			l.filters = append(l.filters, c)
		}
	}
	for i, from := range b.From {
		known := conjuncts(from.On)
		if !from.Outer {
			known = append(known, where...)
		}
		j.loops[i].path = s.choosePath(i, known)
	}
	return j
}

func (s *scope) limitsRownum(e syntax.Expr) bool {
	c, ok := e.(*syntax.Call)
	if !ok || c.Name != "<" && c.Name != "<=" && c.Name != "=" {
		return false
	}
	ref, ok := c.Args[0].(*syntax.Ref)
	return ok && ref.String() == "ROWNUM" && s.expr(c.Args[1]).stage <= stageOpen
}

// orderByIndex reports whether the rows can be made to come in the given order without a sort.
func (j *join) orderByIndex(keys []sortKey) bool {
	if len(j.loops) > 1 || len(keys) == 0 || len(j.stop) > 0 {
		return false
	}
	var columns []int
	for _, key := range keys {
		column := j.columnOf(0, key.Expr)
		if column < 0 || key.Descending || key.NullsFirst {
			return false
		}
		columns = append(columns, column)
	}
	l := j.loops[0]
	for i, index := range l.Indexes {
		if (l.path.index == i || l.path.index < 0) && slices.Equal(index[:min(len(index), len(columns))], columns) {
			if l.path.index < 0 {
				l.path = path{i, []span{{}}}
			}
			return true
		}
	}
	return false
}

// open starts the join, and returns a function that moves every source to the next row.
func (j *join) open() func() bool {
	pending := true
	next := func() (first bool) {
		first, pending = pending, false
		return first
	}
	for _, l := range j.loops {
		next = l.after(next)
	}
	if len(j.connectBy) > 0 {
		next = j.levels(next)
	}
	j.rownum = 0
	return func() bool {
		for j.rownum++; allTrue(j.stop) && next(); {
			if allTrue(j.last) {
				return true
			}
		}
		return false
	}
}

func (l *loop) after(outer func() bool) func() bool {
	var rows Rows
	var matched bool
	return func() bool {
		for {
			if rows == nil {
				if !outer() {
					return false
				}
				rows, matched = l.Open(l.path.access()), false
				l.rows = rows
			}
			if !rows.Next() {
				if rows = nil; !l.outer || matched {
					continue
				}
				l.rows = &streamRows{}
			} else if !allTrue(l.on) {
				continue
			}
			if matched = true; allTrue(l.filters) {
				return true
			}
		}
	}
}

// levels repeats each row while CONNECT BY holds. That is Oracle's result for
// a source of one row, the only kind supported.
func (j *join) levels(next func() bool) func() bool {
	j.level = 0
	return func() bool {
		if j.level++; j.level == 1 {
			return next()
		}
		if allTrue(j.connectBy) {
			return true
		}
		if next() {
			ora.Raise(905, "CONNECT BY is supported only over a single row")
		}
		return false
	}
}
