package releases

import (
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/tautcm/taut/lang/internal/source"
)

// Metadata is what a module says of itself. Both fields are empty if it says nothing that can be read.
type Metadata struct {
	// Name has a dash after the author: "puppetlabs-stdlib".
	Name    string
	Version string
}

// ReadMetadata reads the metadata.json of the module in a directory.
func ReadMetadata(files *source.Reader, moduleDir string) Metadata {
	var metadata Metadata
	content, err := files.Read(filepath.Join(moduleDir, "metadata.json"))
	if err != nil || json.Unmarshal(source.TrimBOM(content), &metadata) != nil {
		return Metadata{}
	}
	metadata.Name = strings.Replace(metadata.Name, "/", "-", 1)
	return metadata
}
