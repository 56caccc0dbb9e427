package page

// trueFirst is a comparison for sorting.
func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// only returns the items that pass a test, in a new list.
func only[T any](items []T, passes func(T) bool) []T {
	var passed []T
	for _, item := range items {
		if passes(item) {
			passed = append(passed, item)
		}
	}
	return passed
}

// An excerpt is the start of a list, and the length of all of it.
type excerpt[T any] struct {
	Shown []T
	Total int
}

func excerptOf[T any](items []T, most int) excerpt[T] {
	return excerpt[T]{Shown: items[:min(len(items), most)], Total: len(items)}
}

// Cut reports whether some of the list is left out.
func (e excerpt[T]) Cut() bool { return len(e.Shown) < e.Total }
