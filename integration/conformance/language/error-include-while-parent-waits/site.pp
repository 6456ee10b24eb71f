class base {
  contain leaf
}
class middle inherits base {}
class leaf inherits middle {}
include middle, leaf
