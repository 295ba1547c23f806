package download

import (
	"net/http"
	"strings"
)

// Version identifies an image's content by HTTP's strong validators. The zero
// value proves nothing.
type Version struct {
	etag string

	modified string
	length   int64
}

func versionOf(resp *http.Response) Version {
	if resp.Request.Response != nil {
		return Version{} // Validators belong to one URL, and a redirect may lead to another next time.
	}
	if etag := resp.Header.Get("ETag"); strings.HasPrefix(etag, `"`) {
		return Version{etag: etag}
	}
	// A file that is served in the second of its last change may change again
	// under the same date (RFC 9110, section 8.8.2.2).
	modified, err := http.ParseTime(resp.Header.Get("Last-Modified"))
	now, dateErr := http.ParseTime(resp.Header.Get("Date"))
	if err != nil || dateErr != nil || !modified.Before(now) || resp.ContentLength < 0 {
		return Version{}
	}
	return Version{modified: resp.Header.Get("Last-Modified"), length: resp.ContentLength}
}

// needsHead tells that the version is a date. If-Modified-Since cannot check
// that: it also passes when an older file has taken the image's place.
func (v Version) needsHead() bool { return v.modified != "" }
