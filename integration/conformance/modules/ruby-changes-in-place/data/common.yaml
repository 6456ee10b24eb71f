list: &list [b, a]
anchored: {one: *list, two: *list}
from_data::list: *list
