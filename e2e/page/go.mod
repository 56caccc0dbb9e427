module github.com/pinot-guard/pinot-guard/e2e/page

go 1.26.0

require (
	github.com/chromedp/cdproto v0.161.4
	github.com/chromedp/chromedp v0.24.8
)
