package puppetdb

import (
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tautcm/taut/lang/internal/source"
)

const defaultTimeout = 30 * time.Second

// A config is what puppetdb.conf says about queries. Its other settings concern writing.
type config struct {
	// servers are tried in order. Each is https://HOST:PORT.
	servers []string
	timeout time.Duration
	// sendCertificate is false for a PuppetDB that asks its clients for none.
	sendCertificate bool
}

var (
	sectionLine = regexp.MustCompile(`\A\[\s*(\w+)\s*\]\z`)
	settingLine = regexp.MustCompile(`\A(\w+)\s*=\s*(.*)\z`)
)

// readConfig takes the last of two lines for one setting, as PuppetDB's own client does.
func readConfig(files *source.Reader, path string) (config, error) {
	conf := config{timeout: defaultTimeout, sendCertificate: true}
	data, err := files.Read(path)
	if err != nil {
		return conf, err
	}
	section := ""
	for i, line := range strings.Split(string(source.TrimBOM(data)), "\n") {
		line = strings.TrimSpace(line)
		header := sectionLine.FindStringSubmatch(line)
		parts := settingLine.FindStringSubmatch(line)
		switch {
		case line == "" || line[0] == '#' || line[0] == ';':
		case header != nil:
			section = header[1]
		case parts == nil || section == "":
			return conf, fmt.Errorf("%s:%d: expected '[main]', then lines of 'setting = value'", path, i+1)
		case section == "main":
			if err := conf.set(parts[1], parts[2]); err != nil {
				return conf, fmt.Errorf("%s:%d: %w", path, i+1, err)
			}
		}
	}
	if len(conf.servers) == 0 {
		return conf, fmt.Errorf("%s names no server; set server_urls = https://HOST:8081 under [main]", path)
	}
	return conf, nil
}

func (c *config) set(name, text string) (err error) {
	switch name {
	case "server_urls":
		c.servers, err = parseServers(text)
	case "server_url_timeout":
		seconds, parseErr := strconv.ParseInt(text, 10, 32)
		if parseErr != nil || seconds < 0 {
			return fmt.Errorf("server_url_timeout must be a number of seconds, not %q", text)
		}
		c.timeout = time.Duration(seconds) * time.Second
	case "verify_client_certificate":
		if c.sendCertificate, err = strconv.ParseBool(text); err != nil {
			return fmt.Errorf("verify_client_certificate must be true or false, not %q", text)
		}
	}
	return err
}

func parseServers(list string) ([]string, error) {
	var servers []string
	for text := range strings.SplitSeq(strings.TrimSuffix(list, ","), ",") {
		text = strings.TrimSuffix(strings.TrimSpace(text), "/")
		address, err := url.Parse(text)
		if err != nil || address.Host == "" || !strings.EqualFold(text, "https://"+address.Host) {
			// The text is left out, since it may hold a password.
			return nil, fmt.Errorf("entry %d of server_urls is not of the form https://HOST:PORT", len(servers)+1)
		}
		servers = append(servers, "https://"+address.Host)
	}
	return servers, nil
}
