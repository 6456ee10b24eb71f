Puppet::Functions.create_function(:'probe::rescues') do
  dispatch :rescues do
    param 'Iterable', :items
    block_param
  end

  def rescues(items)
    Puppet::Pops::Types::Iterable.asserted_iterable(self, items).map { |item| yield item }
  rescue StandardError
    'rescued'
  end
end
