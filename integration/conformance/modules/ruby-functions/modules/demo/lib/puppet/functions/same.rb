require_relative '../../puppet_x/demo/helper'

Puppet::Functions.create_function(:same) do
  def same(value, label = PuppetX::Demo::LABEL)
    { label => value }
  end
end
