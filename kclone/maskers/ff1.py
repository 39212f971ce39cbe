"""FF1 format-preserving encryption (NIST SP 800-38G, algorithm 7), on numerals held as one integer."""

from collections.abc import Callable

_FEWEST_BITS = 7  # FF1 is defined for 100 values or more


def permutation(key: bytes, tweak: bytes, size: int) -> Callable[[int], int]:
    """Of range(size). Cycle walking narrows the permutation of a power of two to that."""
    encrypt = ff1(key, tweak, 2, max((size - 1).bit_length(), _FEWEST_BITS))

    def permute(number: int) -> int:
        number = encrypt(number)
        while number >= size:
            number = encrypt(number)
        return number

    return permute


def ff1(key: bytes, tweak: bytes, radix: int, length: int) -> Callable[[int], int]:
    """A permutation of range(radix ** length). Single letters are the standard's names."""
    from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes  # slow to load

    aes = Cipher(algorithms.AES(key), modes.ECB()).encryptor().update
    u = length // 2
    v = length - u
    moduli = (radix**u, radix**v)
    b = ((moduli[1] - 1).bit_length() + 7) // 8
    d = 4 * ((b + 3) // 4) + 4
    p = bytes([1, 2, 1]) + radix.to_bytes(3) + bytes([10, u % 256]) + length.to_bytes(4) + len(tweak).to_bytes(4)
    constant = p + tweak + bytes((-len(tweak) - b - 1) % 16)

    def cbc_mac(state: int, blocks: bytes) -> int:
        for start in range(0, len(blocks), 16):
            state = int.from_bytes(aes((state ^ int.from_bytes(blocks[start : start + 16])).to_bytes(16)))
        return state

    # Whole blocks that come before the round number are the same in every call.
    shared = len(constant) // 16 * 16
    shared_state = cbc_mac(0, constant[:shared])
    heads = [constant[shared:] + bytes([i]) for i in range(10)]

    def encrypt(number: int) -> int:
        left, right = divmod(number, moduli[1])
        for i, head in enumerate(heads):
            r = cbc_mac(shared_state, head + right.to_bytes(b))
            s = r.to_bytes(16)
            while len(s) < d:
                s += aes((r ^ len(s) // 16).to_bytes(16))
            left, right = right, (left + int.from_bytes(s[:d])) % moduli[i & 1]
        return int(left * moduli[1] + right)

    return encrypt
