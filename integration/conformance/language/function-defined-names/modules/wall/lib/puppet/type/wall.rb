raise 'asking for the class must not load this type'
