package console

import (
	"embed"
	"io/fs"
	"net/http"
)

//go:embed page
var pageFiles embed.FS

// page serves the web page: index.html at the root, and its styles and modules beside it.
func page() http.Handler {
	files, err := fs.Sub(pageFiles, "page")
	if err != nil {
		panic(err) // Sub fails only for an invalid name
	}
	return http.FileServerFS(files)
}
