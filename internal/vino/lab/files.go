package lab

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vino-bmc/vino-bmc/internal/textfile"
)

// Limits on the input.
const (
	maxFileBytes = 4 << 20
	maxFiles     = 256
)

const stdinName = "standard input"

// ErrNoFiles means that a directory holds nothing that could be a lab.
var ErrNoFiles = errors.New("the directory has no .yaml, .yml or .json file")

// listFiles replaces each directory with the YAML and JSON files directly in it.
func listFiles(paths []string) (files []string, err error) {
	for _, path := range paths {
		found := []string{filepath.Clean(path)}
		if info, err := os.Stat(path); path != "-" && err == nil && info.IsDir() {
			if found, err = filesIn(path); err != nil {
				return nil, err
			}
		}
		for _, file := range found {
			if !slices.Contains(files, file) {
				files = append(files, file)
			}
			if len(files) > maxFiles {
				return nil, fmt.Errorf("%s: more than the limit of %d files", path, maxFiles)
			}
		}
	}
	return files, nil
}

func filesIn(dir string) (files []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		name := strings.ToLower(entry.Name())
		ext := filepath.Ext(name)
		skip := entry.IsDir() || strings.HasPrefix(name, ".") || name == "kustomization"+ext
		if !skip && slices.Contains([]string{".yaml", ".yml", ".json"}, ext) {
			files = append(files, filepath.Join(dir, entry.Name()))
		}
	}
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("%s: %w", dir, ErrNoFiles)
	}
	return files, err
}

// readFile returns a file's text, and its name for messages.
func readFile(path string, stdin io.Reader) (name, text string, err error) {
	if path != "-" {
		text, err = textfile.ReadFile(path, maxFileBytes)
		return path, text, err
	}
	if text, err = textfile.Read(stdin, maxFileBytes); err != nil {
		err = fmt.Errorf("%s: %w", stdinName, err)
	}
	return stdinName, text, err
}
