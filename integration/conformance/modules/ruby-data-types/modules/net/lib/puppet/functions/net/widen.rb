Puppet::Functions.create_function(:'net::widen') do
  dispatch :widen do
    param 'Net::Range', :range
    return_type 'Net::Range'
  end

  def widen(range)
    range.class.new(range.low, range.high + range.size)
  end
end
