package eval

// MajorVersion tells a function whose behaviour it must give: that of Puppet 7 or of Puppet 8.
func (at *site) MajorVersion() int { return at.PuppetVersion }
