module Taut
  # Numbers the arrays and hashes that have crossed during the requests under way, and finds those that code
  # has changed since. The compiler keeps the same table, in collections.go, and forgets by the same rules.
  module Collections
    # snapshot holds the items as the compiler knows them. It is nil for what is not watched.
    Entry = Struct.new(:number, :collection, :snapshot)

    @entries = []
    @by_number = {}
    @numbers = {}.compare_by_identity
    @last = 0
    @changes = 0
    @watching = true

    class << self
      #: (Integer) -> untyped
      def fetch(number)
        @by_number.fetch(number)
      end

      #: (untyped) -> Integer?
      def number_of(collection)
        @numbers[collection]
      end

      # Takes in one of the compiler's collections, and returns it.
      #: (Integer, untyped) -> untyped
      def adopt(number, collection)
        return collection if number.zero?

        @entries << Entry.new(number, collection, (snapshot(collection) if @watching && !collection.frozen?))
        @numbers[collection] = number
        @by_number[number] = collection
      end

      # Numbers a collection that was made in Ruby.
      #: (untyped) -> Integer
      def add(collection)
        adopt(@last -= 1, collection)
        @last
      end

      # Lists the numbers and collections that have changed since they crossed, or were last listed.
      #: () -> Array[[Integer, untyped]]
      def take_changed
        changed = @entries.select { |entry| entry.snapshot && !entry.snapshot.eql?(items(entry.collection)) }
        @changes += 1 unless changed.empty?
        changed.map do |entry|
          entry.snapshot = snapshot(entry.collection)
          [entry.number, entry.collection]
        end
      end

      # After a change, an older collection may hold a newer one, so those of a nested request are then kept.
      #: (outermost: bool) { () -> untyped } -> untyped
      def during_request(outermost:)
        known = @entries.size
        changes = @changes
        yield
      ensure
        truncate(known) if outermost || changes == @changes
      end

      # For an answer, whose collections both sides forget at once.
      #: () { () -> untyped } -> untyped
      def briefly(&work)
        known = @entries.size
        unwatched(&work)
      ensure
        truncate(known)
      end

      # For a message that is not sent if it cannot be made.
      #: () { () -> String } -> String
      def unless_failed
        known = @entries.size
        message = yield
      ensure
        truncate(known) unless message
      end

      #: () { () -> untyped } -> untyped
      def unwatched
        outer = @watching
        @watching = false
        yield
      ensure
        @watching = outer
      end

      private

      #: (untyped) -> Array[untyped]
      def items(collection)
        Hash === collection ? collection.flatten : collection
      end

      # What has no number of its own is copied, so that a change to it counts as one to its holder.
      #: (untyped) -> Array[untyped]
      def snapshot(collection)
        items(collection).map do |item|
          case item
          when String then item.frozen? ? item : item.dup
          when Array then item.empty? && !@numbers.key?(item) ? [] : item
          else item
          end
        end
      end

      #: (Integer) -> void
      def truncate(size)
        @entries.pop(@entries.size - size).each do |entry|
          @numbers.delete(entry.collection)
          @by_number.delete(entry.number)
        end
      end
    end
  end
end
