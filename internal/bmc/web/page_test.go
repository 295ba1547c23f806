package web_test

import (
	"io/fs"
	"net/http"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
)

var (
	reference = regexp.MustCompile(`(?m)^import .* from "([^"]+)"|(?:href|src)="([^"]+)"`)
	makesCode = regexp.MustCompile(`innerHTML|outerHTML|insertAdjacentHTML|document\.write|DOMParser|srcdoc|\beval\(|new Function`)
)

// TestThePageIsWhole follows the page's links, as a browser would.
func TestThePageIsWhole(t *testing.T) {
	stranger := startBMC(t, options{}).as("")
	loaded := map[string]bool{}
	var load func(file string)
	load = func(file string) {
		if loaded[file] {
			return
		}
		loaded[file] = true
		resp := stranger.Get("/" + strings.TrimSuffix(file, "index.html"))
		wantType := map[string]string{".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg"}[path.Ext(file)]
		if got := resp.Header.Get("Content-Type"); !strings.HasPrefix(got, wantType) {
			t.Errorf("%s is served as %s", file, got)
		}
		if found := makesCode.Find(resp.Body); found != nil {
			t.Errorf("%s uses %s", file, found)
		}
		for _, match := range reference.FindAllStringSubmatch(string(resp.Body), -1) {
			load(path.Join(path.Dir(file), match[1]+match[2]))
		}
	}
	load("ui/index.html")

	err := fs.WalkDir(os.DirFS("."), "ui", func(file string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !loaded[file] {
			t.Errorf("nothing loads %s", file)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestEveryAnswerForbidsForeignCode(t *testing.T) {
	admin := startBMC(t, options{}).admin()
	for _, path := range []string{"/ui/", "/ui/logo.svg", "/ui/absent", machines, machines + "/<script>/screen"} {
		header := admin.Do(http.MethodGet, path, "").Header
		policy := header.Get("Content-Security-Policy")
		for _, rule := range []string{"default-src 'none';", "script-src 'self';", "frame-ancestors 'none';", "trusted-types 'none'"} {
			if !strings.Contains(policy, rule) || strings.Contains(policy, "unsafe") {
				t.Errorf("%s wants %s, and has %q", path, rule, policy)
			}
		}
		if header.Get("X-Content-Type-Options") != "nosniff" {
			t.Errorf("%s may be sniffed", path)
		}
	}
}

func TestAnErrorThatQuotesTheUserIsPlainText(t *testing.T) {
	resp := startBMC(t, options{}).admin().Do(http.MethodGet, machines+"/<b>/screen", "").Want(http.StatusNotFound)
	if kind := resp.Header.Get("Content-Type"); !strings.HasPrefix(kind, "text/plain") || !strings.Contains(string(resp.Body), "<b>") {
		t.Errorf("got %s: %s", kind, resp.Body)
	}
}
