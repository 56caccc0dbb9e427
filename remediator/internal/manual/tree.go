package manual

import (
	"fmt"
	"path"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/ast"
	tableast "github.com/yuin/goldmark/extension/ast"
)

// all returns the nodes of a type below a node, in the order of the text.
func all[T ast.Node](parent ast.Node) []T {
	var found []T
	for child := parent.FirstChild(); child != nil; child = child.NextSibling() {
		if node, ok := child.(T); ok {
			found = append(found, node)
		}
		found = append(found, all[T](child)...)
	}
	return found
}

func plainText(node ast.Node, source []byte) string {
	var plain strings.Builder
	for _, part := range all[*ast.Text](node) {
		plain.Write(part.Value(source))
	}
	return plain.String()
}

// addAnchors names headings as GitHub does. The library's own names turn an underscore into a dash.
// A table's row that is about one name gets that name, so that the page can link to a refusal.
func addAnchors(root ast.Node, source []byte) {
	taken := map[string]bool{}
	for _, heading := range all[*ast.Heading](root) {
		name := strings.Map(anchorRune, plainText(heading, source))
		anchor := name
		for repeat := 1; taken[anchor]; repeat++ {
			anchor = fmt.Sprintf("%s-%d", name, repeat)
		}
		taken[anchor] = true
		heading.SetAttributeString("id", anchor)
	}
	for _, row := range all[*tableast.TableRow](root) {
		name := plainText(row.FirstChild(), source)
		_, isCode := row.FirstChild().FirstChild().(*ast.CodeSpan)
		if isCode && !taken[name] && name == strings.Map(anchorRune, name) {
			taken[name] = true
			row.SetAttributeString("id", name)
		}
	}
}

func anchorRune(r rune) rune {
	switch {
	case r == ' ', r == '-':
		return '-'
	case r == '_', unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark):
		return unicode.ToLower(r)
	}
	return -1
}

// labelCells gives each cell its column's name, which a phone shows above it.
func labelCells(root ast.Node, source []byte) {
	for _, table := range all[*tableast.Table](root) {
		columns := all[*tableast.TableCell](table.FirstChild())
		for _, row := range all[*tableast.TableRow](table) {
			for i, cell := range all[*tableast.TableCell](row) { // the parser gives every row as many cells as the header
				cell.SetAttributeString("data-label", plainText(columns[i], source))
			}
		}
	}
}

// unlinkOutsiders replaces a link to a file that is not served by its text and the file's path.
func unlinkOutsiders(root ast.Node, source []byte) {
	for _, link := range all[*ast.Link](root) {
		if !strings.HasPrefix(string(link.Destination), "../") {
			continue
		}
		file := path.Join("docs", string(link.Destination))
		words := plainText(link, source)
		replacement := fmt.Sprintf("%s (%s)", words, file)
		if strings.HasSuffix(file, strings.TrimSuffix(words, "/")) {
			replacement = file
		}
		link.Parent().ReplaceChild(link.Parent(), link, ast.NewString([]byte(replacement)))
	}
}
