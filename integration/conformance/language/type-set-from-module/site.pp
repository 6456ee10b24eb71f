# A module's own TypeSet is in types/init_typeset.pp. Any other is in the file of its name.
class garage (Fleet::Yard::Bay $bay, Fleet::Tons $limit = 5) {
  notify { 'parked': message => "${bay.parked} with ${bay.parked.load} of ${limit} tons" }
}

class { 'garage': bay => Fleet::Yard::Bay(Fleet::Van(2, 3, undef, 'AB 123')) }

# A catalog has an object's attributes in the order of its constructor, less the defaults at the end.
notify { 'error': message => Error('late', undef, { 'by' => 5 }) }
notify { 'reference': require => Resource['class', 'garage'] }
include Resource['class', 'garage']
