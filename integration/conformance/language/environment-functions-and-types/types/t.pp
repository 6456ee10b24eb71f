type Environment::T = String
