package revision

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/pinned"
	"github.com/tautcm/taut/internal/statefile"
	"github.com/tautcm/taut/lang"
)

// A revision is three files, each a header on one line and a body. SERIAL.catalog is written after every compile,
// and last. SERIAL.code and SERIAL.DIGEST.files are written only when the revision is new or has come to need more.
const formatVersion = 1

// A catalogHeader is followed by the catalog's JSON.
type catalogHeader struct {
	Version int `json:"version"`
	owner
	Revision
	// Types is null until it has been settled.
	Types   graph.Types `json:"types"`
	HasCode bool        `json:"has_code"`
	// FilesDigest names the list of pinned files, if there is one.
	FilesDigest string `json:"files,omitempty"`
	CRC32       uint32 `json:"crc32"`
}

// A filesHeader has no body.
type filesHeader struct {
	Version int             `json:"version"`
	Files   pinned.Manifest `json:"files"`
}

// A writtenList is the list of pinned files that was last written, which most later catalogs have too.
type writtenList struct {
	serial int
	files  pinned.Manifest
	digest string
}

// A codeHeader is followed by a snapshot. CreatedAt ties it to its revision, should a serial be used twice.
type codeHeader struct {
	Version   int       `json:"version"`
	CreatedAt time.Time `json:"created_at"`
	CRC32     uint32    `json:"crc32"`
}

var errChecksum = errors.New("it does not match its checksum")

// isLost tells a file that will never be read from one that cannot be read just now.
func isLost(err error) bool {
	_, isDamaged := errors.AsType[*statefile.DamagedError](err)
	return isDamaged || errors.Is(err, fs.ErrNotExist)
}

func (s *Store) catalogPath(serial int) string {
	return filepath.Join(s.dir, strconv.Itoa(serial)+".catalog")
}

func (s *Store) codePath(serial int) string {
	return filepath.Join(s.dir, strconv.Itoa(serial)+".code")
}

func (s *Store) filesPath(serial int, digest string) string {
	return filepath.Join(s.dir, strconv.Itoa(serial)+"."+digest+".files")
}

// write returns the digest of the revision's list of files.
func (s *Store) write(r *Revision) (filesDigest string, err error) {
	if filesDigest, err = s.writeFiles(r); err != nil {
		return "", err
	}
	if r.Code != nil && !r.Code.IsStored() {
		if err := s.writeCode(r); err != nil {
			return "", err
		}
	}
	if r.Code != nil && !isThere(s.codePath(r.Serial)) {
		if err := r.Code.Verify(); err != nil {
			s.log.Warn(fmt.Sprintf("revision %d has lost its code until it is next compiled from the disk: %v", r.Serial, err))
		}
	}
	var body bytes.Buffer
	if err := graph.WriteCatalog(&body, r.Catalog); err != nil {
		return "", err
	}
	header := catalogHeader{
		Version:     formatVersion,
		owner:       s.owner,
		Revision:    *r,
		Types:       r.Catalog.Types,
		HasCode:     r.Code != nil,
		FilesDigest: filesDigest,
		CRC32:       crc32.ChecksumIEEE(body.Bytes()),
	}
	return filesDigest, statefile.Write(s.catalogPath(r.Serial), header, body.Bytes())
}

func (s *Store) writeFiles(r *Revision) (digest string, err error) {
	if !r.PinsFiles() {
		return "", nil
	}
	if last := s.lastList; last.serial == r.Serial && last.files.Equal(r.Files) && isThere(s.filesPath(r.Serial, last.digest)) {
		return last.digest, nil
	}
	digest = DigestID(r.Files.Digest())
	if err := statefile.Write(s.filesPath(r.Serial, digest), filesHeader{Version: formatVersion, Files: r.Files}, nil); err != nil {
		return "", err
	}
	s.lastList = writtenList{serial: r.Serial, files: r.Files, digest: digest}
	return digest, nil
}

func isThere(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (s *Store) readFiles(serial int, digest string) (pinned.Manifest, error) {
	if digest == "" {
		return pinned.Manifest{}, nil
	}
	path := s.filesPath(serial, digest)
	var header filesHeader
	if _, err := statefile.Read(path, formatVersion, &header); err != nil {
		return pinned.Manifest{}, err
	}
	if !header.Files.IsRecorded() || DigestID(header.Files.Digest()) != digest {
		return pinned.Manifest{}, statefile.SetAside(path, errChecksum)
	}
	return header.Files, nil
}

func (s *Store) writeCode(r *Revision) error {
	body, err := r.Code.Encode()
	if err != nil {
		return err
	}
	path := s.codePath(r.Serial)
	header := codeHeader{Version: formatVersion, CreatedAt: r.CreatedAt, CRC32: crc32.ChecksumIEEE(body)}
	if err := statefile.Write(path, header, body); err != nil {
		return err
	}
	r.Code.MarkStored(codeReader(path, r.CreatedAt))
	return nil
}

// readHeader does not read the catalog, which may be large.
func (s *Store) readHeader(serial int) (*catalogHeader, error) {
	path := s.catalogPath(serial)
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	line, err := bufio.NewReader(file).ReadBytes('\n')
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	var header catalogHeader
	_, err = statefile.Decode(path, line, formatVersion, &header)
	if damaged, isDamaged := errors.AsType[*statefile.DamagedError](err); isDamaged {
		return nil, statefile.SetAside(path, damaged.Cause)
	}
	if err == nil && header.Serial != serial {
		return nil, statefile.SetAside(path, fmt.Errorf("it says that it is revision %d", header.Serial))
	}
	return &header, err
}

func (s *Store) readCatalog(serial int) (*Revision, error) {
	path := s.catalogPath(serial)
	var header catalogHeader
	body, err := statefile.Read(path, formatVersion, &header)
	if err != nil {
		return nil, err
	}
	if crc32.ChecksumIEEE(body) != header.CRC32 {
		return nil, statefile.SetAside(path, errChecksum)
	}
	r := header.Revision
	if r.Catalog, err = graph.ReadCatalog(bytes.NewReader(body)); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	r.Catalog.Types = header.Types
	// Without its list, the catalog would be enforced with the files of another deploy.
	if r.Files, err = s.readFiles(serial, header.FilesDigest); isLost(err) {
		return nil, statefile.SetAside(path, err)
	} else if err != nil {
		return nil, err
	}
	if header.HasCode {
		if r.Code, err = s.readCode(&r); err != nil {
			s.log.Warn(fmt.Sprintf("revision %d has lost its code, and has only its last catalog: %v", serial, err))
		}
	}
	return &r, nil
}

func (s *Store) readCode(r *Revision) (*lang.Snapshot, error) {
	read := codeReader(s.codePath(r.Serial), r.CreatedAt)
	body, err := read()
	if err != nil {
		return nil, err
	}
	return lang.DecodeSnapshot(body, read)
}

// codeReader needs no lock, since the file is only ever replaced whole.
func codeReader(path string, createdAt time.Time) func() ([]byte, error) {
	return func() ([]byte, error) {
		var header codeHeader
		body, err := statefile.Read(path, formatVersion, &header)
		switch {
		case err != nil:
			return nil, err
		case !header.CreatedAt.Equal(createdAt):
			return nil, fmt.Errorf("%s belongs to another revision", path)
		case crc32.ChecksumIEEE(body) != header.CRC32:
			return nil, statefile.SetAside(path, errChecksum)
		}
		return body, nil
	}
}
