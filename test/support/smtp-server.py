"""aiosmtpd on loopback. It demands STARTTLS and a login, and prints each mail as a line of JSON.

Usage: smtp-server.py PEM PASSWORD SCHEME. With smtps, TLS begins at once. With no arguments it offers neither.
"""
import asyncio, email, email.policy, json, ssl, sys
from aiosmtpd.smtp import SMTP, AuthResult

class Handler:
    deferred = set()

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("nobody@"):
            return "550 No such user"
        if address.startswith("greylisted@") and address not in self.deferred:
            self.deferred.add(address)
            return "451 Try again later"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
        headers = {name.lower(): str(value) for name, value in mail.items()}
        print(json.dumps({"to": envelope.rcpt_tos, "headers": headers, "text": mail.get_content()}), flush=True)
        return "250 OK"

def authenticate(server, session, envelope, mechanism, login):
    return AuthResult(success=(login.login, login.password.decode()) == (b"errand", sys.argv[2]), handled=False)

async def main():
    demands, implicit = {}, None
    if len(sys.argv) > 1:
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(sys.argv[1])
        implicit = tls if sys.argv[3] == "smtps" else None
        # aiosmtpd counts only STARTTLS as TLS.
        demands = dict(auth_require_tls=False) if implicit else dict(tls_context=tls, require_starttls=True)
        demands.update(authenticator=authenticate, auth_required=True)
    loop = asyncio.get_running_loop()
    server = await loop.create_server(lambda: SMTP(Handler(), hostname="mail", **demands), "127.0.0.1", 0, ssl=implicit)
    print("port", server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()

asyncio.run(main())
