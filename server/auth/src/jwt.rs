//! A signed token of an outside issuer, and the public keys that check one.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, AlgorithmFamily, DecodingKey};
use p521::ecdsa::signature::Verifier;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

const ES512: &str = "ES512";

#[derive(Deserialize)]
pub struct Header {
    pub alg: String,
    pub kid: Option<String>,
    /// Extensions that a reader must understand. ymem understands none.
    crit: Option<Value>,
}

/// A token whose signature has not been checked yet.
pub struct Jwt<'a> {
    pub header: Header,
    pub claims: Value,
    signed_part: &'a str,
    signature: &'a str,
}

fn decode<T: DeserializeOwned>(part: &str) -> Option<T> {
    serde_json::from_slice(&URL_SAFE_NO_PAD.decode(part).ok()?).ok()
}

impl<'a> Jwt<'a> {
    pub fn parse(token: &'a str) -> Option<Self> {
        let (signed_part, signature) = token.rsplit_once('.')?;
        let (header, claims) = signed_part.split_once('.')?;
        let header = decode::<Header>(header).filter(|header| header.crit.is_none())?;
        Some(Self { header, claims: decode(claims)?, signed_part, signature })
    }

    /// Whether it says that it is signed with a secret, as ymem's own tokens are.
    pub fn is_symmetric(&self) -> bool {
        self.header.alg.parse().is_ok_and(|algorithm: Algorithm| algorithm.family() == AlgorithmFamily::Hmac)
    }

    /// Whether its algorithm is one that a public key can check.
    pub fn is_asymmetric(&self) -> bool {
        self.header.alg == ES512 || (self.header.alg.parse::<Algorithm>().is_ok() && !self.is_symmetric())
    }
}

pub struct PublicKey {
    pub id: Option<String>,
    algorithm: Option<String>,
    material: Material,
}

enum Material {
    Common(DecodingKey),
    P521(Box<p521::ecdsa::VerifyingKey>),
}

impl PublicKey {
    /// `None` for a key that is not for signatures, or is of a kind that ymem does not know.
    pub fn from_jwk(jwk: &Value) -> Option<Self> {
        if jwk["use"] == "enc" || jwk["kty"] == "oct" {
            return None;
        }
        let material = if jwk["crv"] == "P-521" {
            Material::P521(Box::new(p521_key(jwk)?))
        } else {
            Material::Common(DecodingKey::from_jwk(&Jwk::deserialize(jwk).ok()?).ok()?)
        };
        let text = |name: &str| jwk[name].as_str().map(str::to_owned);
        Some(Self { id: text("kid"), algorithm: text("alg"), material })
    }

    /// Whether a token with this header may have been signed with this key.
    pub fn fits(&self, header: &Header) -> bool {
        let is_of_its_kind = match &self.material {
            Material::Common(key) => header.alg.parse().is_ok_and(|own: Algorithm| own.family() == key.family()),
            Material::P521(_) => header.alg == ES512,
        };
        is_of_its_kind
            && (header.kid.is_none() || self.id == header.kid)
            && self.algorithm.as_ref().is_none_or(|own| *own == header.alg)
    }

    pub fn has_signed(&self, token: &Jwt<'_>) -> bool {
        let message = token.signed_part.as_bytes();
        let verify = || match &self.material {
            Material::Common(key) => {
                jsonwebtoken::crypto::verify(token.signature, message, key, token.header.alg.parse().ok()?).ok()
            }
            Material::P521(key) => {
                let signature =
                    p521::ecdsa::Signature::from_slice(&URL_SAFE_NO_PAD.decode(token.signature).ok()?).ok()?;
                Some(key.verify(message, &signature).is_ok())
            }
        };
        self.fits(&token.header) && verify() == Some(true)
    }
}

fn p521_key(jwk: &Value) -> Option<p521::ecdsa::VerifyingKey> {
    const COORDINATE_BYTES: usize = 66;
    const UNCOMPRESSED: u8 = 4;
    let mut point = vec![UNCOMPRESSED];
    for name in ["x", "y"] {
        // Some issuers leave a coordinate's leading zeros out.
        let coordinate = URL_SAFE_NO_PAD.decode(jwk[name].as_str()?).ok()?;
        point.extend(std::iter::repeat_n(0, COORDINATE_BYTES.checked_sub(coordinate.len())?));
        point.extend(coordinate);
    }
    p521::ecdsa::VerifyingKey::from_sec1_bytes(&point).ok()
}
