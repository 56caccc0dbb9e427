package page

import (
	"maps"
	"net/url"
	"strconv"
)

const perPage = 50

// A pager says which part of a list is shown. Previous and Next are addresses, and empty at the list's ends.
type pager struct {
	First, Last, Total int
	Previous, Next     string
}

// paginate returns the items of the page that the query asks for, or of the nearest one that there is.
func paginate[T any](items []T, query url.Values) ([]T, pager) {
	lastPage := max(1, (len(items)+perPage-1)/perPage)
	asked, _ := strconv.Atoi(query.Get("page")) // what is no number means the first page
	page := min(max(asked, 1), lastPage)
	start := (page - 1) * perPage
	end := min(start+perPage, len(items))
	p := pager{First: start + 1, Last: end, Total: len(items)}
	if page > 1 {
		p.Previous = pageAddress(query, page-1)
	}
	if page < lastPage {
		p.Next = pageAddress(query, page+1)
	}
	return items[start:end], p
}

func pageAddress(query url.Values, page int) string {
	query = maps.Clone(query)
	query.Set("page", strconv.Itoa(page))
	return "?" + query.Encode()
}
