package query

import (
	"maps"
	"slices"

	"redotap/internal/oraclesim/syntax"
	"redotap/internal/oraclesim/value"
)

// path is the way to the rows of a source: spans of an index, or with index -1 a full scan.
type path struct {
	index int
	spans []span
}

// span is a Range whose ends are not yet evaluated.
type span struct{ low, high []expr }

func (p path) access() Access {
	evaluate := func(list []expr) (row value.Row) {
		for _, e := range list {
			row = append(row, e.eval())
		}
		return row
	}
	a := Access{Index: p.index}
	for _, s := range p.spans {
		a.Ranges = append(a.Ranges, Range{evaluate(s.low), evaluate(s.high)})
	}
	return a
}

// bounds limit one column, inclusively. For an equality both are the same pointer.
type bounds struct{ low, high *expr }

// A box limits some columns. Every row that meets a condition lies in one of that condition's boxes.
type box map[int]bounds

// choosePath picks the index that the conditions limit most.
func (s *scope) choosePath(from int, conditions []syntax.Expr) path {
	best, bestScore := path{index: -1}, 0
	if len(s.sources[from].Indexes) == 0 {
		return best
	}
	boxes := s.boxes(from, &syntax.Call{Name: "AND", Args: conditions})
	for i, columns := range s.sources[from].Indexes {
		p, worst := path{index: i}, 2*len(columns)
		for _, b := range boxes {
			span, score := b.span(columns)
			p.spans, worst = append(p.spans, span), min(worst, score)
		}
		if worst > bestScore {
			best, bestScore = p, worst
		}
	}
	return best
}

// span scores 2 for each leading column that is fixed, and 1 if the next is bounded.
func (b box) span(columns []int) (s span, score int) {
	for _, column := range columns {
		limits := b[column]
		if limits.low != nil {
			s.low = append(s.low, *limits.low)
		}
		if limits.high != nil {
			s.high = append(s.high, *limits.high)
		}
		if limits == (bounds{}) {
			break
		} else if limits.low != limits.high {
			return s, score + 1
		}
		score += 2
	}
	return s, score
}

func (b box) and(other box) box {
	both := maps.Clone(b)
	for column, limits := range other {
		known := both[column]
		if known.low != nil && known.low == known.high {
			continue
		}
		if limits.low != nil {
			known.low = limits.low
		}
		if limits.high != nil {
			known.high = limits.high
		}
		both[column] = known
	}
	return both
}

func (s *scope) boxes(from int, e syntax.Expr) (boxes []box) {
	switch e := e.(type) {
	case *syntax.In:
		for _, entry := range e.List {
			b := box{}
			for i, left := range e.Left {
				b = b.and(s.comparisonBox(from, "=", left, entry[i]))
			}
			boxes = append(boxes, b)
		}
	case *syntax.Call:
		switch e.Name {
		case "OR":
			for _, arg := range e.Args {
				boxes = append(boxes, s.boxes(from, arg)...)
			}
		case "AND":
			boxes = []box{{}}
			for _, arg := range e.Args {
				boxes = intersect(boxes, s.boxes(from, arg))
			}
		case "=", "<", "<=", ">", ">=":
			mirrored := map[byte]string{'=': "=", '<': ">", '>': "<"}[e.Name[0]]
			forward := s.comparisonBox(from, e.Name, e.Args[0], e.Args[1])
			boxes = []box{forward.and(s.comparisonBox(from, mirrored, e.Args[1], e.Args[0]))}
		}
	}
	if boxes == nil {
		return []box{{}}
	}
	return boxes
}

func intersect(a, b []box) (both []box) {
	if len(a) > 1 && len(b) > 1 && len(a)*len(b) > 1000 {
		return a // wider than need be, which is allowed
	}
	for _, x := range a {
		for _, y := range b {
			both = append(both, x.and(y))
		}
	}
	return both
}

// columnOf returns the column of the given source that e names, or -1.
func (s *scope) columnOf(from int, e syntax.Expr) int {
	if ref, ok := e.(*syntax.Ref); ok {
		if found, column := s.find(ref); found == from {
			return column
		}
	}
	return -1
}

func (s *scope) comparisonBox(from int, op string, left, right syntax.Expr) box {
	column := s.columnOf(from, left)
	if !slices.ContainsFunc(s.sources[from].Indexes, func(index []int) bool { return slices.Contains(index, column) }) {
		return box{}
	}
	kind, limit := s.sources[from].Columns[column].Kind, s.expr(right)
	common := value.Common(kind, limit.kind)
	sameOrder := common == kind || kind.IsText() && common.IsText() && kind.IsNational() == common.IsNational() ||
		kind == value.Date && common == value.Timestamp
	if limit.stage >= stageSource+from || !sameOrder {
		return box{}
	}
	limit = s.convert(limit, kind)
	switch op[0] {
	case '<':
		return box{column: {high: &limit}}
	case '>':
		return box{column: {low: &limit}}
	}
	return box{column: {&limit, &limit}}
}
