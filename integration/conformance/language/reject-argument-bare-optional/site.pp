# An argument that is given by position gets no leniency.
function show(Optional $x) { $x }
notice(show(25))
