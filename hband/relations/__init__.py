"""The paper's relations: Teff or [Fe/H] as a polynomial in one or two EWs."""
