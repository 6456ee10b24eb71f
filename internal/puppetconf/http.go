package puppetconf

import (
	"time"
)

// HTTPSettings say how requests are made to servers on the web and to PuppetDB.
var HTTPSettings = []string{
	"ciphers", "http_connect_timeout", "http_debug", "http_keepalive_timeout", "http_proxy_host", "http_proxy_password",
	"http_proxy_port", "http_proxy_user", "http_read_timeout", "http_user_agent", "location_trusted", "no_proxy", "sourceaddress", "ssl_trust_store",
}

// Duration reads the text of a setting that is a length of time. It returns zero for "unlimited".
func Duration(written string) (time.Duration, error) {
	value, err := parseSeconds(written)
	seconds, _ := value.(int64)
	return time.Duration(min(seconds, secondsIn["y"])) * time.Second, err
}
