// Package manual turns the manual's Markdown into HTML.
package manual

import (
	"cmp"
	"fmt"
	"html/template"
	"io/fs"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

// A Document is one page of the manual.
type Document struct {
	File  string
	Title string
	HTML  template.HTML
}

// Render returns every Markdown file of a folder, in the order of their names.
func Render(folder fs.FS) ([]Document, error) {
	files, err := fs.Glob(folder, "*.md")
	if err != nil {
		return nil, err
	}
	var documents []Document
	for _, file := range files {
		source, err := fs.ReadFile(folder, file)
		if err != nil {
			return nil, err
		}
		document, err := render(file, source)
		if err != nil {
			return nil, fmt.Errorf("render %s: %w", file, err)
		}
		documents = append(documents, document)
	}
	return documents, nil
}

func render(file string, source []byte) (Document, error) {
	markdown := goldmark.New(goldmark.WithExtensions(extension.Table, extension.Strikethrough)) // it leaves raw HTML out
	root := markdown.Parser().Parse(text.NewReader(source))
	addAnchors(root, source)
	labelCells(root, source)
	unlinkOutsiders(root, source)
	var html strings.Builder
	if err := markdown.Renderer().Render(&html, source, root); err != nil {
		return Document{}, err
	}
	var title string
	if headings := all[*ast.Heading](root); len(headings) > 0 {
		title = plainText(headings[0], source)
	}
	return Document{File: file, Title: cmp.Or(title, file), HTML: template.HTML(html.String())}, nil
}
