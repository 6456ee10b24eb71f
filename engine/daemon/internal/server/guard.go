package server

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// guard refuses a request that is addressed to any host but this machine or one of the names. A page
// from elsewhere could otherwise read these routes by pointing its own name at our address.
func guard(names []string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !isOurs(r, names) {
			http.Error(w, "this host name is not taut's; allow it with --http-host", http.StatusForbidden)
			return
		}
		// The tab's icon is drawn by the page, so that it can change while the daemon does not answer.
		w.Header().Set("Content-Security-Policy", "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'; form-action 'none'")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

func isOurs(r *http.Request, names []string) bool {
	host := strings.TrimSuffix((&url.URL{Host: r.Host}).Hostname(), ".")
	if address, err := netip.ParseAddr(host); err == nil {
		local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
		if address.IsLoopback() || local != nil && local.AddrPort().Addr().Unmap() == address.Unmap() {
			return true
		}
	}
	return strings.EqualFold(host, "localhost") ||
		host != "" && slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, host) })
}
