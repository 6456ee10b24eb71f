Puppet::Functions.create_function(:'demo::until_break') do
  dispatch :until_break do
    block_param 'Callable[1,1]', :block
  end

  def until_break(&block)
    seen = [block.arity]
    (1..9).each { |n| seen << yield(n) }
  rescue StopIteration
    seen
  end
end
