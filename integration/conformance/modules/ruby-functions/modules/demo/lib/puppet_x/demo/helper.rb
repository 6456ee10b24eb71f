module PuppetX
  module Demo
    LABEL = 'value'.freeze
  end
end
