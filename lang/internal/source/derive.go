package source

// Derive remembers what compute works out from the reader's answers, for later compiles through the same
// reader. The key must name all else that the result depends on, and nobody may change the result.
func Derive[T any](r *Reader, key string, compute func() (T, error)) (T, error) {
	if known, isKnown := r.derived.Load(key); isKnown {
		return known.(T), nil
	}
	result, err := compute()
	// Each compile through a kept reader has to meet what that lacks for itself.
	if err == nil && r.kept == nil {
		r.derived.Store(key, result)
	}
	return result, err
}
