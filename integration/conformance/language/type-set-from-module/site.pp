# A module's own TypeSet is in types/init_typeset.pp. Any other is in the file of its name.
function describe(Fleet::Yard::Bay $bay, Fleet::Tons $limit = 5) {
  "${bay.parked} with ${bay.parked.load} of ${limit} tons"
}

notify { 'parked': message => describe(Fleet::Yard::Bay(Fleet::Van(2, 3, undef, 'AB 123'))) }

# A catalog has an object's attributes in the order of its constructor, less the defaults at the end.
notify { 'van': message => Fleet::Van(2, 3, undef, 'AB 123') }
notify { 'car': message => Fleet::Car(2, 'red') }

class garage {}
notify { 'reference': require => Resource['class', 'garage'] }
include Resource['class', 'garage']
