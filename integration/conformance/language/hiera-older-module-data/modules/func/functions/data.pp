function func::data() { { 'func::a' => 'from %{kernel}' } }
