function top() { 'top' }
