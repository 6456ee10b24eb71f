package reloader

// mostPolledWaits ends the wait for polled inputs to be quiet. A listed folder differs with each of its entries,
// and one that is no input may never stop changing.
const mostPolledWaits = 60

// mark has the inputs that are polled report now what events would have, and says whether any of them did.
func (w *inputWatch) mark() (sawChange bool) {
	for _, subscription := range w.subscriptions {
		if subscription.Mark() {
			sawChange = true
		}
	}
	return sawChange
}

// isStillChanging reports whether a polled input has changed since it was last looked at. A round of polling may
// come in the middle of a deploy, and the quiet that follows it then says nothing.
func (w *inputWatch) isStillChanging() bool {
	if w.mark() && w.polledWaits < mostPolledWaits {
		w.polledWaits++
		return true
	}
	w.polledWaits = 0
	return false
}
