web::banner: {"%{facts.kernel}": ["on %{lookup('web::port')}"]}
web::port: 80
