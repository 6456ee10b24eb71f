class m::a {}
class m::b {}
