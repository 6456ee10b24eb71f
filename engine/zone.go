package engine

// ZoneChanged has every schedule consulted again, since local time has moved.
func (e *Engine) ZoneChanged() { e.call(e.machine.Reschedule) }
