"""A real SMTP server on a free loopback port. Prints a line of JSON when ready and for each message.

Its argument is JSON: {tls: "starttls" | "implicit", certificate, key, password}. It ends with its standard input.
The recipient rcpt-CODE@... is refused with that code, and data-CODE@... has its first message refused after the final dot.
"""
import asyncio
import email
import email.policy
import json
import re
import ssl
import sys

from aiosmtpd.smtp import SMTP, AuthResult

settings = json.loads(sys.argv[1])


def report(**facts):
    print(json.dumps(facts), flush=True)


def authenticate(server, session, envelope, mechanism, login):
    if login.password.decode() == settings["password"]:
        return AuthResult(success=True, auth_data=login.login.decode())
    return AuthResult(success=False, handled=False, message=f"535 5.7.8 {login.password.decode()} is wrong")


class Handler:
    refused = set()

    async def handle_RCPT(self, server, session, envelope, address, options):
        if refusal := re.match(r"rcpt-(\d+)@", address):
            return f"{refusal[1]} not for this recipient"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        report(
            sender=envelope.mail_from,
            recipients=envelope.rcpt_tos,
            port=session.peer[1],
            encrypted=server.transport.get_extra_info("ssl_object") is not None,
            user=session.auth_data,
            raw=envelope.content.decode(),
            type=message.get_content_type(),
            headers={name.lower(): str(value) for name, value in message.items()},
            parts={part.get_content_type(): part.get_content() for part in message.walk() if not part.is_multipart()},
            defects=[repr(defect) for item in [*message.walk(), *message.values()] for defect in item.defects],
        )
        refusal = re.match(r"data-(\d+)@", envelope.rcpt_tos[0])
        if refusal and refusal[0] not in self.refused:
            self.refused.add(refusal[0])
            return f"{refusal[1]} not this message"
        return "250 OK"


async def main():
    tls = settings.get("tls")
    context = None
    if tls:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(settings["certificate"], settings["key"])

    def connect():
        return SMTP(
            Handler(),
            hostname="localhost",
            enable_SMTPUTF8=True,
            tls_context=context if tls == "starttls" else None,
            authenticator=authenticate,
            auth_required="password" in settings,
            auth_require_tls=tls == "starttls",
        )

    loop = asyncio.get_running_loop()
    server = await loop.create_server(connect, "127.0.0.1", 0, ssl=context if tls == "implicit" else None)
    report(port=server.sockets[0].getsockname()[1])
    await loop.run_in_executor(None, sys.stdin.read)


asyncio.run(main())
